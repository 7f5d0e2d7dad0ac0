
CREATE DATABASE /*!32312 IF NOT EXISTS*/ `app` /*!40100 DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci */ /*!80016 DEFAULT ENCRYPTION='N' */;

USE `app`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `item` (
  `id` int NOT NULL,
  `name` varchar(400) CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci DEFAULT NULL,
  `fee` decimal(6,2) DEFAULT NULL,
  `seen` datetime(3) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `item` VALUES (1,'one',1.50,'2026-01-31 08:00:00.125'),(2,'two',NULL,NULL);

CREATE DATABASE /*!32312 IF NOT EXISTS*/ `_dbweir` /*!40100 DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci */ /*!80016 DEFAULT ENCRYPTION='N' */;

USE `_dbweir`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `_dbweir_catalog` (
  `job` varbinary(256) NOT NULL,
  `db` varbinary(256) NOT NULL,
  `name` varbinary(256) NOT NULL,
  `definition` longblob NOT NULL,
  PRIMARY KEY (`job`,`db`,`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `_dbweir_catalog` VALUES (0x617070,0x617070,'',0x757466386D62345F67656E6572616C5F6369),(0x617070,0x617070,0x6974656D,0x010104617070056974656D040369640100000400000000000000000000000000000000000000056E616D65020B0000009003000000000008757466386D623413757466386D62345F67656E6572616C5F636900000100000000000000046665650302000002060000000000000000000100000000000000057365656E040800000300000000000000000000010000000000000001085052494D415259000000000101000000000007496E6E6F444213757466386D62345F67656E6572616C5F6369000000000000);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `_dbweir_chunks` (
  `job` varbinary(256) NOT NULL,
  `db` varbinary(256) NOT NULL,
  `name` varbinary(256) NOT NULL,
  `chunk` bigint NOT NULL,
  `row_count` bigint NOT NULL,
  `bounds` longblob NOT NULL,
  PRIMARY KEY (`job`,`db`,`name`,`chunk`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `_dbweir_jobs` (
  `job` varbinary(256) NOT NULL,
  `version` int NOT NULL,
  `epoch` bigint NOT NULL,
  `mapping` longblob NOT NULL,
  `checkpoint` longblob,
  `ledger_seq` bigint DEFAULT NULL,
  `must_copy` int DEFAULT NULL,
  `adopts` int DEFAULT NULL,
  `parked` longblob,
  `ddl_txn` longblob,
  `ddl_step` bigint DEFAULT NULL,
  `ddl_fingerprint` longblob,
  `added` longblob,
  PRIMARY KEY (`job`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `_dbweir_jobs` VALUES (0x617070,1,3132371,0x2D2D7461626C6573206170702E2A,NULL,NULL,0,0,NULL,NULL,0,NULL,NULL);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `_dbweir_ledger` (
  `job` varbinary(256) NOT NULL,
  `seq` bigint NOT NULL,
  `worker` int NOT NULL,
  `checkpoint` longblob NOT NULL,
  PRIMARY KEY (`job`,`seq`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `_dbweir_ledger` VALUES (0x617070,1,0,0x7365727665723D33646364306430302D303039392D313166322D613966632D3032666330303030303030310A61743D62696E6C6F672E3030303030313A3931330A67746964733D33646364306430302D303039392D313166322D613966632D3032666330303030303030313A312D330A),(0x617070,2,0,0x7365727665723D33646364306430302D303039392D313166322D613966632D3032666330303030303030310A61743D62696E6C6F672E3030303030313A3931330A637265617465643D313739383232363835370A67746964733D33646364306430302D303039392D313166322D613966632D3032666330303030303030313A312D330A);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `_dbweir_parts` (
  `job` varbinary(256) NOT NULL,
  `part` bigint NOT NULL,
  `units` longblob NOT NULL,
  `round_end` longblob NOT NULL,
  PRIMARY KEY (`job`,`part`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `_dbweir_pending` (
  `job` varbinary(256) NOT NULL,
  `db` varbinary(256) NOT NULL,
  `name` varbinary(256) NOT NULL,
  `seq` bigint NOT NULL,
  `changes` longblob NOT NULL,
  PRIMARY KEY (`job`,`db`,`name`,`seq`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `_dbweir_slots` (
  `job` varbinary(256) NOT NULL,
  `worker` int NOT NULL,
  `epoch` bigint NOT NULL,
  `commits` bigint NOT NULL,
  `mark` longblob,
  PRIMARY KEY (`job`,`worker`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `_dbweir_slots` VALUES (0x617070,0,3132371,8,0x3720666163313431313531373037346639313D353A6170702E2A),(0x617070,1001,3132371,1,0x3020666163313431313531373037346639313D353A6170702E2A),(0x617070,1002,3132371,0,NULL),(0x617070,1003,3132371,0,NULL),(0x617070,1004,3132371,0,NULL);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `_dbweir_tables` (
  `job` varbinary(256) NOT NULL,
  `db` varbinary(256) NOT NULL,
  `name` varbinary(256) NOT NULL,
  `source_db` varbinary(256) NOT NULL,
  `source_name` varbinary(256) NOT NULL,
  `state` int NOT NULL,
  `created` int NOT NULL,
  `read_at` longblob,
  `held` longblob,
  `needs_snapshot` int DEFAULT NULL,
  `deferred` longblob,
  `index_count` int DEFAULT NULL,
  `stale` longblob,
  PRIMARY KEY (`job`,`db`,`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `_dbweir_tables` VALUES (0x617070,0x617070,0x6974656D,0x617070,0x6974656D,2,1,NULL,NULL,0,NULL,0,NULL);
