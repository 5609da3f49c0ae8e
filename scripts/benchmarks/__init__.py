"""Times miniapp beside the tools that its users have today."""
