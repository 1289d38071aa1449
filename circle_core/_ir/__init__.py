"""The graph with its values and nodes, and the means to walk and print them."""
