command: sync
source: mysql://app@127.0.0.1/shop
lossy: {zero-date: null}
tables:
  orders: &rules
    rename: sales.orders
    where: total > 1.5
    type: {paid: boolean}
    mask: [card=last:4]
  "item_*":
    <<: *rules
targets:
  - {name: dw, target: "postgres://app@127.0.0.1/dw", workers: 8}
  - {name: bus, target: "kafka://127.0.0.1/shop", format: debezium}
