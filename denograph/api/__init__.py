"""The command, the service and the explorer. They ask and show, with no logic of their own."""
