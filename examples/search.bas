' A search in which each experiment depends on the last: the fewest hidden units that read 2 digits in 3.
' It doubles the layer until that succeeds, and then halves the gap between failure and success.
RANDOMIZE 1
digits = small_digits()
validation = hold_out(digits, 0.25)
results = new_table("hidden", "error", "learned")

too_few = 0: enough = 0
WHILE enough = 0 OR enough - too_few > 1
  IF enough THEN hidden = (too_few + enough) \ 2 ELSE hidden = MAX(1, 2 * too_few)
  GOSUB experiment
  IF learned THEN enough = hidden ELSE too_few = hidden
WEND

print_table(results, 2)
PRINT "It takes"; enough; "hidden units"
plot(results, "search.png", x = "hidden", y = "error")
END

experiment:
  net = train_mlp(digits, hidden = hidden, activation = "tanh", solver = "adam", learning_rate = 0.01, epochs = 20, precision = "float32")
  error = test_error(net, validation)
  learned = error < 1 / 3
  IF learned THEN add_row(results, hidden, error, "yes") ELSE add_row(results, hidden, error, "no")
  write_table(results, "search.csv")
RETURN

' It prints about this:
'> hidden  error  learned
'>      1   0.77  no
'>      2   0.46  no
'>      4   0.14  yes
'>      3   0.21  yes
'> It takes 3 hidden units
