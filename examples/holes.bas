' A cellular net fills the holes in a shape. Only the closed ring has one.
image = new_image(7, 15)
FOR row = 1 TO 7
  READ line$
  FOR column = 1 TO 15
    IF MID$(line$, column, 1) = "#" THEN set_pixel(image, row, column, 1)
  NEXT
NEXT
DATA ...............
DATA ..###....###...
DATA .#...#..#...#..
DATA .#...#..#......
DATA .#...#..#...#..
DATA ..###....###...
DATA ...............

filled = run_template(image, "hole-filling")
FOR row = 1 TO 7
  FOR column = 1 TO 15
    IF pixel(filled, row, column) > 0 THEN PRINT "#"; ELSE PRINT ".";
  NEXT
  PRINT
NEXT
PRINT "Filled"; black_pixels(filled) - black_pixels(image); "pixels"

' It prints:
'> ...............
'> ..###....###...
'> .#####..#...#..
'> .#####..#......
'> .#####..#...#..
'> ..###....###...
'> ...............
'> Filled 9 pixels
