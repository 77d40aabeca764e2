# The 30 slots that MultiWOZ is scored on, spelled as in version 2.2, with the events of Event-DST
# and the relations of the consistency metric.
attraction:
  description: Find something to see or do in town
  slots:
    area: {description: part of town where the attraction is, values: &areas [centre, east, north, south, west], relation: area}
    name: {description: name of the attraction, relation: taxi place}
    type:
      description: kind of attraction
      common_values: [architecture, boat, cinema, college, concert hall, entertainment, multiple sports, museum, nightclub,
        park, swimming pool, theatre]
  events:
    find: {description: "look for an attraction by its kind, area or name", slots: [area, name, type]}
hotel:
  description: Find and book a place to stay
  slots:
    area: {description: part of town where the hotel is, values: *areas, relation: area}
    bookday:
      description: first day of the stay
      values: &days [monday, tuesday, wednesday, thursday, friday, saturday, sunday]
      relation: day
    bookpeople: {description: number of guests, common_values: &counts [1, 2, 3, 4, 5, 6, 7, 8], relation: party size}
    bookstay: {description: number of nights, common_values: *counts}
    internet: {description: whether the hotel has internet, values: [yes, no]}
    name: {description: name of the hotel, relation: taxi place}
    parking: {description: whether the hotel has parking, values: [yes, no]}
    pricerange: {description: price range of the hotel, values: &prices [cheap, moderate, expensive], relation: price range}
    stars: {description: star rating of the hotel, values: [0, 1, 2, 3, 4, 5]}
    type: {description: kind of place to stay, values: [guesthouse, hotel]}
  events:
    find:
      description: look for a hotel by its area, price range, stars, kind, parking, internet or name
      slots: [area, internet, name, parking, pricerange, stars, type]
    book: {description: "reserve hotel rooms from a day, for some nights and some guests", slots: [bookday, bookpeople, bookstay]}
restaurant:
  description: Find a place to eat and book a table
  slots:
    area: {description: part of town where the restaurant is, values: *areas, relation: area}
    bookday: {description: day of the table booking, values: *days, relation: day}
    bookpeople: {description: number of diners, common_values: *counts, relation: party size}
    booktime: {description: time of the table booking, relation: taxi time}
    food: kind of food
    name: {description: name of the restaurant, relation: taxi place}
    pricerange: {description: price range of the restaurant, values: *prices, relation: price range}
  events:
    find: {description: "look for a restaurant by its food, price range, area or name", slots: [area, food, name, pricerange]}
    book: {description: "reserve a restaurant table on a day, at a time, for some diners", slots: [bookday, bookpeople, booktime]}
taxi:
  description: Order a taxi
  slots:
    arriveby: {description: time by which the taxi must arrive, relation: taxi time}
    departure: {description: place where the taxi picks up, relation: taxi place}
    destination: {description: place that the taxi goes to, relation: taxi place}
    leaveat: time at which the taxi leaves
  events:
    find:
      description: order a taxi from one place to another, to leave or arrive at a time
      slots: [arriveby, departure, destination, leaveat]
train:
  description: Find a train and buy tickets
  slots:
    arriveby: time by which the train must arrive
    bookpeople: {description: number of tickets, common_values: *counts, relation: party size}
    day: {description: day of the journey, values: *days, relation: day}
    departure: station that the train leaves from
    destination: station that the train goes to
    leaveat: time after which the train leaves
  events:
    find:
      description: look for a train between two stations on a day, to leave or arrive at a time
      slots: [arriveby, day, departure, destination, leaveat]
    book: {description: buy train tickets for some travellers, slots: [bookpeople]}
