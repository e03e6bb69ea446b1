"""What lies behind the htm, xml, ador and json data types."""
