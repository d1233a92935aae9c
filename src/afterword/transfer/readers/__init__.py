"""A file for each tool whose memory can be imported, with a function that `importing.READERS` names."""
