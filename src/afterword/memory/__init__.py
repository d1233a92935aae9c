"""What a memory is, who may do what with it, and how it is found."""
