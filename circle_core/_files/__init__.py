"""Reading and writing Circle and TFLite files."""
