"""The review page: server-rendered, and built on the gateway protocol, which lacks only tokens."""
