"""Error analysis: grouped scores, confusions and error samples."""
