// The page of one run, from top to bottom.

overview();
findingsSection();
powerSection();
phasesSection();
ranksSection();
nodesSection();
regionsSection();
if (data.source) sourceSections();
iterationsSection();
metersSection();
provenanceSection();
