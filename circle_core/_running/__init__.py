"""From a request to a finished run: plugins, order, context, report and command line."""
