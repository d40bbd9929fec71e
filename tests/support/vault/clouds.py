"""The host names that make up one Azure cloud."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cloud:
    vault_suffix: str
    login_host: str
    token_audience: str = "api://AzureADTokenExchange"
    other_login_hosts: tuple[str, ...] = ()

    @property
    def login_hosts(self) -> list[str]:
        """All of them, without a port."""
        return [self.login_host.partition(":")[0], *self.other_login_hosts]

    @property
    def resource(self) -> str:
        """What a token must be for, to be accepted by this cloud's vaults."""
        return f"https://{self.vault_suffix}"


PUBLIC = Cloud("vault.azure.net", "login.microsoftonline.com")
US_GOVERNMENT = Cloud(
    "vault.usgovcloudapi.net", "login.microsoftonline.us", "api://AzureADTokenExchangeUSGov"
)
CHINA = Cloud(
    "vault.azure.cn",
    "login.chinacloudapi.cn",
    "api://AzureADTokenExchangeChina",
    ("login.partner.microsoftonline.cn",),
)
