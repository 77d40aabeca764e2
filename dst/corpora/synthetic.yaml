# The schema of the synthetic corpus.
pizza:
  description: Order a pizza for delivery
  slots:
    size: {description: size of the pizza, values: [small, medium, large]}
    topping: topping of the pizza
    address: {description: street address to deliver to, relation: address}
    time: time of the delivery
taxi:
  description: Order a taxi
  slots:
    destination: {description: street address to go to, relation: address}
    day: {description: day of the ride, values: [monday, tuesday, wednesday, thursday, friday, saturday, sunday]}
    people: {description: number of passengers, values: [1, 2, 3, 4, 5, 6]}
