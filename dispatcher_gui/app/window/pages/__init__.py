"""What the window needs to set up steps by pointing at a sample's pages."""
