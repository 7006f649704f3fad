10 REM XOR, by back-propagation that is put together by hand
20 RANDOMIZE 1
30 p = new_patterns(2, 1)
40 FOR i = 1 TO 4
50   READ x, y, target
60   add_pattern(p, x, y, target)
70 NEXT i
80 DATA 0,0,0,  0,1,1,  1,0,1,  1,1,0
90 a = new_layer(2): b = new_layer(4): c = new_layer(1)
100 v = new_weights(a, b): w = new_weights(b, c)
110 rate = 1: momentum = 0.8
120 REM One epoch
130 total = 0
140 FOR i = 1 TO 4
150   GOSUB 300
160   total = total + compare(c, p, i)
170   backpropagate(c, b, w)
180   update_weights(b, c, w, rate, momentum)
190   update_weights(a, b, v, rate, momentum)
200 NEXT i
210 epochs = epochs + 1
220 IF total / 4 > 0.002 AND epochs < 5000 THEN 130
230 PRINT USING "Mean squared error: #.###"; total / 4
240 FOR i = 1 TO 4
250   GOSUB 300
260   PRINT USING "# XOR # = #.##"; activity(a, 1), activity(a, 2), activity(c, 1)
270 NEXT i
280 END
300 REM Pattern i goes up
310 set_pattern(a, p, i)
320 propagate(a, b, v)
330 propagate(b, c, w)
340 RETURN

' It prints about this:
'> Mean squared error: 0.002
'> 0 XOR 0 = 0.02
'> 0 XOR 1 = 0.96
'> 1 XOR 0 = 0.96
'> 1 XOR 1 = 0.06
