"""Stand-ins for Microsoft's cl, link and lib. See ../README.md."""
