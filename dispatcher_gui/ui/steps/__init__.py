"""The Steps tab: a profile's steps as cards, beside its sample."""
