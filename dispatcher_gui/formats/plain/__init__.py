"""What lies behind the asc, csv and tab data types."""
