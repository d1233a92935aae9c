"""How the page words what the records hold."""

PROBLEMS = {
    403: "Not allowed",
    404: "Not found",
    409: "Someone got there first",
    502: "The gateway gave a bad answer",
    503: "The memory is unavailable",
}
