# How a small model is asked for a worked solution. Each sentence restates its facts before it calculates.
rules: Solve the problem step by step. Write one calculation in each sentence.
examples:
  - goal: A painter paints 4 doors an hour and works 6 hours a day. How many doors does she paint in 5 days?
    solution: |-
      She paints 4 doors an hour for 6 hours, so she paints 4*6=24 doors a day.
      She works for 5 days, so she paints 24*5=120 doors in all.
      The answer is 120.
  - goal: Omar has $50. He buys 3 books at $8 each and a pen for $2. How much money does he have left?
    solution: |-
      Omar buys 3 books at $8 each, so the books cost 3*8=24 dollars.
      The pen costs $2, so he spends 24+2=26 dollars in total.
      He had $50 and spends $26, so he has 50-26=24 dollars left.
      The answer is 24.
  - goal: A bakery makes 90 rolls and sells 20% of them. It packs the rest in bags of 6. How many bags does it fill?
    solution: |-
      The bakery sells 20% of 90 rolls, so it sells 90*0.2=18 rolls.
      It made 90 rolls and sold 18, so it has 90-18=72 rolls left.
      Each bag holds 6 rolls, so it fills 72/6=12 bags.
      The answer is 12.
  - goal: Mia has 12 stickers. Leo has three times as many as Mia. How many stickers do they have together?
    solution: |-
      Mia has 12 stickers and Leo has three times as many, so Leo has 12*3=36 stickers.
      Mia has 12 and Leo has 36, so together they have 12+36=48 stickers.
      The answer is 48.
  - goal: A bus ticket costs $4 and a train ticket $7. What do 5 bus tickets and 2 train tickets cost in all?
    solution: |-
      A bus ticket costs $4, so 5 bus tickets cost 5*4=20 dollars.
      A train ticket costs $7, so 2 train tickets cost 2*7=14 dollars.
      The bus tickets cost $20 and the train tickets $14, so the total is 20+14=34 dollars.
      The answer is 34.
  - goal: Ann swims 30 laps. Ben swims half as many as Ann, and Cy swims 4 more than Ben. How many more laps does Ann swim than Cy?
    solution: |-
      Ann swims 30 laps and Ben swims half as many, so Ben swims 30/2=15 laps.
      Cy swims 4 more than Ben, so Cy swims 15+4=19 laps.
      Ann swims 30 laps and Cy swims 19, so Ann swims 30-19=11 more laps.
      The answer is 11.
