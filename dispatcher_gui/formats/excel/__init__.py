"""What lies behind the xls and xlsx data types."""
