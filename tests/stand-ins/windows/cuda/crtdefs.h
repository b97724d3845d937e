// The toolkit includes this header of Microsoft's, and uses nothing of it here.
