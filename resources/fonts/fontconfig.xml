<?xml version="1.0"?>
<!DOCTYPE fontconfig SYSTEM "urn:fontconfig:fonts.dtd">
<!-- Adds the fonts in this folder to the computer's. See dispatcher_gui/formats/pages/html_engine.py. -->
<fontconfig>
  <include>fonts.conf</include>
  <dir prefix="relative">.</dir>

  <!-- Under their own names they would change what "DejaVu Sans" and sans-serif stand for. -->
  <match target="scan">
    <test name="file" compare="contains"><string>resources/fonts/DejaVuSansCondensed.ttf</string></test>
    <edit name="family" mode="assign_replace"><string>dispatcher-installed-regular</string></edit>
  </match>
  <match target="scan">
    <test name="file" compare="contains"><string>resources/fonts/DejaVuSansCondensed-Bold.ttf</string></test>
    <edit name="family" mode="assign_replace"><string>dispatcher-installed-bold</string></edit>
  </match>
  <match target="scan">
    <test name="file" compare="contains"><string>resources/fonts/DejaVuSansMono.ttf</string></test>
    <edit name="family" mode="assign_replace"><string>dispatcher-installed-mono</string></edit>
  </match>

  <!-- They keep the weight and widths that they have when loaded by address, whatever this computer has set. -->
  <match target="font">
    <test name="family" compare="contains"><string>dispatcher-installed-</string></test>
    <edit name="embolden" mode="assign_replace"><bool>false</bool></edit>
    <edit name="hinting" mode="assign_replace"><bool>false</bool></edit>
  </match>
</fontconfig>
