"""Line rendering, image degradation, Tesseract and the fitted OCR channel."""
