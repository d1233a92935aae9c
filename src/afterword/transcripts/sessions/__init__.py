"""Search over the transcripts that the harnesses keep. Nothing is imported here: the prompt hook comes by."""
