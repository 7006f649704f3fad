"""What turns raw data into a net's inputs: scaling, encoding and the filling of missing values."""
