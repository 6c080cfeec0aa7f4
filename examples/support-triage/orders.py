"""A Python function as a tool. Needs `pip install mcp`. Put your own system in place of the sample orders."""

from mcp.server.mcpserver import MCPServer

ORDERS = {1042: "Team plan, $49. Charged on 3 March at 09:14 and again at 09:15."}

server = MCPServer("orders")


@server.tool()
def look_up_order(number: int) -> str:
    """What was ordered, and each charge for it."""
    return ORDERS.get(number, "There is no such order.")


if __name__ == "__main__":
    server.run()
