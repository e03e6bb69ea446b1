<?xml version="1.0" encoding="utf-8"?>
<xml xmlns:vdm="urn:schemas-vantagepoint-software-com:vdm-data">
  <vdm:Packet Version="1.0" Date="02/03/2026" User="Purchasing" Source="Stock control" PacketDescription="Open orders">
    <Segment Description="This week's open orders">
      <Source Reference="//office/exchange/weekly/note.txt" SourceDataType="asc" Discardable="no">
        <Output OutputDataType="asc">
          <Target Type="email" Sender="purchasing@example.com" DocumentMakeup="body">
            <Location DeliveryReceiptRequired="yes">warehouse@example.org</Location>
            <Location DeliveryReceiptRequired="no">workshop@example.org</Location>
          </Target>
          <Target Type="file" Sender="Purchasing" DocumentMakeup="body">
            <Location>//office/logs/orders.txt</Location>
          </Target>
        </Output>
      </Source>
    </Segment>
    <Segment Description="The orders">
      <Source Reference="//office/exchange/weekly/orders.csv" SourceDataType="csv" Discardable="yes">
        <Output OutputDataType="htm" Template="//office/templates/orders.tml">
          <Target Type="email" Sender="purchasing@example.com" DocumentMakeup="attachment">
            <Location>warehouse@example.org</Location>
            <Location>workshop@example.org</Location>
          </Target>
          <Target Type="file" Sender="Purchasing" DocumentMakeup="body">
            <Location>//office/logs/orders.txt</Location>
          </Target>
        </Output>
        <Output OutputDataType="xls">
          <Target Type="file" Sender="Purchasing" DocumentMakeup="body">
            <Location>//office/workbooks/orders.xls</Location>
          </Target>
        </Output>
      </Source>
    </Segment>
  </vdm:Packet>
</xml>
