' Max-Cut on square grids whose edges wrap round. With an even side every edge can be cut.
' With an odd one, each row and each column is a ring of odd length, and must keep one edge whole.
RANDOMIZE 1
DEF FNvertex(row, column) = (row MOD side) * side + column MOD side + 1
results = new_table("side", "edges", "cut", "best possible")

FOR side = 4 TO 9
  grid = new_graph(side ^ 2)
  FOR row = 0 TO side - 1
    FOR column = 0 TO side - 1
      add_edge(grid, FNvertex(row, column), FNvertex(row + 1, column))
      add_edge(grid, FNvertex(row, column), FNvertex(row, column + 1))
    NEXT column
  NEXT row
  result = anneal(max_cut(grid), sweeps = 200)
  add_row(results, side, 2 * side ^ 2, best_value(result), 2 * side ^ 2 - 2 * side * (side MOD 2))
NEXT side
print_table(results)

' It prints:
'> side  edges  cut  best possible
'>    4     32   32             32
'>    5     50   40             40
'>    6     72   72             72
'>    7     98   84             84
'>    8    128  128            128
'>    9    162  144            144
