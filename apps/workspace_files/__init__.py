"""A workspace as one file. `reading` makes a `WorkspaceFile` of it, `applying` stores that, `exporting` writes one."""
