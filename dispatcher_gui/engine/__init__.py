"""The one road: accept, plan, render, send, settle."""
