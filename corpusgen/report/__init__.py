"""Tables, plots and reports, for scores and for datasets."""
