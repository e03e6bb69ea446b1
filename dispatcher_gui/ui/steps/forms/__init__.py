"""The forms on the steps' cards."""
