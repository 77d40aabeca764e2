florist:
  description: Order a bouquet of flowers for delivery
  slots:
    flower: kind of flowers in the bouquet
    size: {description: size of the bouquet, values: [small, medium, large]}
    recipient: name of the person who receives the flowers
    address: street address to deliver to
    date: date of the delivery
    vase: {description: whether a vase is included, values: [yes, no]}
