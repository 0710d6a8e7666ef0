"""Files, caches and other operating system resources."""
