' Handwritten digits at both levels: a belief net, and then a perceptron of our own that starts from its weights.
RANDOMIZE 1
digits = small_digits()
test = test_part(digits)

dbn = train_dbn(digits, hidden = 100, epochs = 10, batch_size = 50, precision = "float32")
PRINT USING "Test error of a linear readout from the belief net: #.##"; test_error(dbn, test)

p = load_patterns(digits)
pixels = new_layer(input_count(p)): features = new_layer(100): classes = new_layer(output_count(p), "softmax")
v = new_weights(pixels, features): w = new_weights(features, classes)
load_weights(v, dbn)

FOR epoch = 1 TO 3
  shuffle_patterns(p)
  total = 0
  FOR i = 1 TO pattern_count(p)
    GOSUB forward
    total = total + compare(classes, p, i)
    backpropagate(classes, features, w)
    update_weights(features, classes, w, 0.1)
    update_weights(pixels, features, v, 0.1)
  NEXT
  PRINT USING "Epoch #: mean squared error #.###"; epoch, total / pattern_count(p)
NEXT

p = load_patterns(test, like = p)
FOR i = 1 TO pattern_count(p)
  GOSUB forward
  IF NOT is_right(classes, p, i) THEN wrong = wrong + 1
NEXT
PRINT USING "Test error after back-propagation: #.##"; wrong / pattern_count(p)
END

forward:
  set_pattern(pixels, p, i)
  propagate(pixels, features, v)
  propagate(features, classes, w)
RETURN

' It prints about this:
'> Test error of a linear readout from the belief net: 0.03
'> Epoch 1: mean squared error 0.025
'> Epoch 2: mean squared error 0.010
'> Epoch 3: mean squared error 0.007
'> Test error after back-propagation: 0.03
