"""The MCP server, through which an agent searches and proposes memories."""

NAME = "afterword"
INSTRUCTIONS = (
    "The user's memory across coding sessions. Search it when earlier decisions, conventions or fixes may "
    "bear on the task, and save what a later session would otherwise have to find out again."
)
