// The web shop that Shop.java serves. Requests and replies are JSON text.
var catalogue = [];
var productsByWord = {};
var sessions = {};
var clock = 0;

function open(products, vocabulary) {
  var words = vocabulary.split(' ');
  words.forEach(word => productsByWord[word] = []);
  for (var id = 0; id < products; id++) {
    var tags = [words[id % words.length], words[(id >> 4) % words.length]];
    var product = {id: id, name: tags.join(' ') + ' no. ' + id, price: 3 + id * 37 % 200, tags: tags};
    catalogue.push(product);
    tags.forEach(tag => productsByWord[tag].push(product));
  }
}

function summary(product) {
  return {id: product.id, name: product.name, price: product.price};
}

function total(cart) {
  return cart.reduce((sum, line) => sum + line.price * line.quantity, 0);
}

var actions = {
  view(session, request) {
    var product = catalogue[request.product];
    product.tags.forEach(tag => session.interests[tag] = (session.interests[tag] || 0) + 1);
    session.recent = [product].concat(session.recent.filter(other => other !== product)).slice(0, 5);
    return {product: product, recent: session.recent.map(other => other.name)};
  },
  search(session, request) {
    var matches = productsByWord[request.query];
    var first = request.product % (matches.length - 5);
    session.results = matches.slice(first, first + 5).map(summary);
    return session.results;
  },
  add(session, request) {
    var line = session.cart.find(other => other.id === request.product);
    if (!line) {
      line = Object.assign(summary(catalogue[request.product]), {quantity: 0});
      session.cart.push(line);
    }
    line.quantity++;
    return {lines: session.cart.length, total: total(session.cart)};
  },
  remove(session) {
    session.cart.shift();
    return {lines: session.cart.length, total: total(session.cart)};
  },
  checkout(session) {
    var order = {number: clock, lines: session.cart, total: total(session.cart)};
    session.orders.push(order);
    session.cart = [];
    return order;
  },
  leave(session, request) {
    delete sessions[request.session];
    return {requests: session.history.length};
  },
};

function handle(text) {
  var request = JSON.parse(text);
  var session = sessions[request.session];
  if (!session) {
    session = {history: [], interests: {}, recent: [], results: [], cart: [], orders: []};
    sessions[request.session] = session;
  }
  request.time = ++clock;
  session.history.push(request);
  return JSON.stringify(actions[request.action](session, request));
}
