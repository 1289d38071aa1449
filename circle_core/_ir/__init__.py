"""The graph, its values and nodes, and the means to build, walk and print them."""
