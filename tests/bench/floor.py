"""An aiohttp handler that reads the body and does nothing: python floor.py PORT CERT KEY"""

import ssl
import sys

import uvloop
from aiohttp import web


async def handle(request):
    await request.read()
    return web.Response(body=b"{}", content_type="application/json")


if __name__ == "__main__":
    port, certificate, key = sys.argv[1:]
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    app = web.Application()
    app.router.add_post("/{path}", handle)
    loop = uvloop.new_event_loop()
    web.run_app(app, host="127.0.0.1", port=int(port), ssl_context=tls, access_log=None, loop=loop)
