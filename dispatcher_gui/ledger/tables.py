"""What the ledger's tables share. Take `metadata` from `schema`, which sees that it holds them all."""

from sqlalchemy import BigInteger, Integer, MetaData

metadata = MetaData()
Id = BigInteger().with_variant(Integer, "sqlite")
