"""Reading and editing the settings, and what each mode allows."""
