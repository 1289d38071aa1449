"""ONE's command lines and config files, translated into pipelines. It adds no hooks."""
