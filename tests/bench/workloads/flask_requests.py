# Starts a Flask application, and sends it 3,000 requests from within the process.
import flask

app = flask.Flask("shop")


@app.get("/orders/<int:count>")
def orders(count):
    return {"rows": [{"id": i, "name": "order %d" % i} for i in range(count)]}


client = app.test_client()
for _ in range(3000):
    client.get("/orders/20")
