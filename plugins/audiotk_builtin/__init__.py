"""The components that ship with audiotk, registered by entry points like anyone else's."""
