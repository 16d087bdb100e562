"""`granaryd mill`"""

import click


@click.group()
def mill() -> None:
    """Plan a rice mill's breaks, and grade what comes out of them."""
