"""The program that clients run on each event.

`main` reads the event into a `Turn`, and calls the `handle` of `start`, `prompt`, `before_tool`, `tool` or
`stop`. That adds to the session and builds an `Answer`, through `inject`, `keep`, `forget`, `handoff` and
`notices`.
"""
