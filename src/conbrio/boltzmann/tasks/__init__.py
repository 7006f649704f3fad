"""Problems on graphs, posed as quadratic problems, with their answers decoded and checked."""
