"""A file for each tool whose memory can be imported, with a `read` that `importing.READERS` names."""
