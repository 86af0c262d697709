SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.journal_assignments (
    id integer NOT NULL,
    campaign integer NOT NULL,
    customer_id text COLLATE pg_catalog."C",
    chance double precision NOT NULL,
    "group" text NOT NULL,
    "left" boolean,
    stratum text,
    probability double precision,
    value double precision,
    inputs bytea
);
CREATE SEQUENCE public.journal_assignments_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.journal_assignments_id_seq OWNED BY public.journal_assignments.id;
CREATE TABLE public.journal_campaigns (
    id integer NOT NULL,
    name text NOT NULL,
    started date NOT NULL,
    ends date NOT NULL,
    version integer,
    plan_id text,
    call_cost double precision,
    mean_value double precision
);
CREATE SEQUENCE public.journal_campaigns_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.journal_campaigns_id_seq OWNED BY public.journal_campaigns.id;
CREATE TABLE public.journal_erasures (
    id integer NOT NULL,
    keyed_hash bytea NOT NULL
);
CREATE SEQUENCE public.journal_erasures_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.journal_erasures_id_seq OWNED BY public.journal_erasures.id;
CREATE TABLE public.journal_identity (
    id text NOT NULL,
    secret_check bytea,
    accuracy text,
    probe bytea
);
CREATE TABLE public.journal_log (
    id bigint NOT NULL,
    at timestamp without time zone NOT NULL,
    who text NOT NULL,
    action text NOT NULL,
    customer_id text COLLATE pg_catalog."C"
);
CREATE SEQUENCE public.journal_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.journal_log_id_seq OWNED BY public.journal_log.id;
CREATE TABLE public.journal_opt_outs (
    customer_id text NOT NULL COLLATE pg_catalog."C",
    since date NOT NULL
);
CREATE TABLE public.journal_outcome_spans (
    since date NOT NULL,
    until date NOT NULL,
    dated boolean NOT NULL
);
CREATE TABLE public.journal_outcomes (
    customer_id text NOT NULL COLLATE pg_catalog."C",
    day date NOT NULL,
    state text NOT NULL,
    back_on date
);
CREATE TABLE public.journal_revision (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.journal_runs (
    id integer NOT NULL,
    as_of date NOT NULL,
    version integer NOT NULL,
    customers integer NOT NULL,
    mean_probability double precision NOT NULL,
    marked integer
);
CREATE SEQUENCE public.journal_runs_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.journal_runs_id_seq OWNED BY public.journal_runs.id;
CREATE TABLE public.journal_scores (
    as_of date NOT NULL,
    customer_id text NOT NULL COLLATE pg_catalog."C",
    scored_at timestamp without time zone NOT NULL,
    serial integer NOT NULL,
    version integer NOT NULL,
    from_table boolean NOT NULL,
    probability double precision NOT NULL,
    inputs bytea NOT NULL
);
CREATE TABLE public.journal_unknown (
    customer_id text NOT NULL COLLATE pg_catalog."C",
    since date NOT NULL
);
CREATE TABLE public.journal_versions (
    id integer NOT NULL,
    name text NOT NULL,
    sha256 text NOT NULL,
    manifest text NOT NULL,
    horizon text
);
CREATE SEQUENCE public.journal_versions_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.journal_versions_id_seq OWNED BY public.journal_versions.id;
ALTER TABLE ONLY public.journal_assignments ALTER COLUMN id SET DEFAULT nextval('public.journal_assignments_id_seq'::regclass);
ALTER TABLE ONLY public.journal_campaigns ALTER COLUMN id SET DEFAULT nextval('public.journal_campaigns_id_seq'::regclass);
ALTER TABLE ONLY public.journal_erasures ALTER COLUMN id SET DEFAULT nextval('public.journal_erasures_id_seq'::regclass);
ALTER TABLE ONLY public.journal_log ALTER COLUMN id SET DEFAULT nextval('public.journal_log_id_seq'::regclass);
ALTER TABLE ONLY public.journal_runs ALTER COLUMN id SET DEFAULT nextval('public.journal_runs_id_seq'::regclass);
ALTER TABLE ONLY public.journal_versions ALTER COLUMN id SET DEFAULT nextval('public.journal_versions_id_seq'::regclass);
INSERT INTO public.journal_assignments VALUES (1, 1, '1300000021', 0.6923076923076923, 'contact', NULL, 'best', 0.707167, 159607.59, '\x00000000009083400000000000000000000000000000f03f0000000000804e40000000000000f87f0000000000000000000000000000f03f0000000000000000000000000000000085eb51b8bc7b03410000000000000840');
INSERT INTO public.journal_assignments VALUES (2, 1, '1300000009', 0.6923076923076923, 'control', NULL, 'best', 0.819096, 134442.78, '\x00000000001883400000000000000040000000000000f03f0000000000004c40000000000000f87f1f85eb510c3c04410000000000000840000000000000f03f000000000000f03fd7a3703d566900410000000000001040');
INSERT INTO public.journal_assignments VALUES (3, 1, '1300000011', 0.6923076923076923, 'contact', NULL, 'best', 0.71931, 108208.14, '\x0000000000f082400000000000000000000000000000f03f0000000000004a4000000000000000400000000000000000000000000000f03f000000000000f03f0000000000000000d7a3703d026bfa400000000000000040');
INSERT INTO public.journal_assignments VALUES (4, 1, '1300000019', 0.6923076923076923, 'contact', NULL, 'best', 0.594726, 130618.97, '\x0000000000988540000000000000f03f00000000000000000000000000004b40000000000000f87fec51b81e95b7fe40000000000000f03f0000000000000000000000000000f03f52b81e85afe3ff400000000000000840');
INSERT INTO public.journal_assignments VALUES (5, 1, '1300000029', 0.6923076923076923, 'contact', NULL, 'best', 0.26997, 181615.9, '\x0000000000f884400000000000000040000000000000f03f00000000008047400000000000001c400000000000000000000000000000f03f000000000000f03f000000000000f03f333333337f2b0641000000000000f03f');
INSERT INTO public.journal_assignments VALUES (6, 1, '1300000035', 0.6923076923076923, 'contact', NULL, 'best', 0.921487, 48912.33, '\x00000000008888400000000000000000000000000000000000000000000046400000000000000840000000000000000000000000000008400000000000000000000000000000f03ff6285c8f0ae2e7400000000000001040');
INSERT INTO public.journal_assignments VALUES (7, 1, '1300000005', 0.6923076923076923, 'contact', NULL, 'best', 0.274967, 163888.89, '\x00000000007887400000000000000040000000000000f03f000000000000464000000000000022400000000000000000000000000000f03f000000000000f03f0000000000000000ec51b81e870104410000000000000000');
INSERT INTO public.journal_assignments VALUES (8, 1, '1300000022', 0.6923076923076923, 'control', NULL, 'best', 0.258075, 146221.9, '\x0000000000c08340000000000000f03f000000000000000000000000000045400000000000002240e17a14aef755fc40000000000000f03f0000000000000000000000000000f03f333333336fd901410000000000000840');
INSERT INTO public.journal_assignments VALUES (9, 1, '1300000033', 0.6923076923076923, 'contact', NULL, 'best', 0.376374, 89785.59, '\x00000000006083400000000000000000000000000000f03f00000000008046400000000000001440f6285c8f8adcf840000000000000f03f000000000000000000000000000000000ad7a37099ebf5400000000000001040');
INSERT INTO public.journal_assignments VALUES (10, 1, '1300000003', 0.6923076923076923, 'control', NULL, 'best', 0.1312, 162403.4, '\x000000000078834000000000000000000000000000000000000000000000434000000000000018401f85eb51ecd4ff40000000000000f03f000000000000f03f0000000000000000333333331bd303410000000000001040');
INSERT INTO public.journal_assignments VALUES (11, 1, '1300000007', 0.6923076923076923, 'control', NULL, 'best', 0.84818, 24208.47, '\x00000000006083400000000000000040000000000000f03f0000000000003540000000000000184000000000000000000000000000000840000000000000f03f000000000000000048e17a141ea4d7400000000000001440');
INSERT INTO public.journal_assignments VALUES (12, 1, '1300000018', 0.6923076923076923, 'contact', NULL, 'best', 0.129217, 148972.85, '\x0000000000c88440000000000000f03f000000000000f03f00000000000045400000000000000040b81e85ebfdfcfa40000000000000f03f000000000000f03f000000000000f03fcdcccccc662f02410000000000000040');
INSERT INTO public.journal_assignments VALUES (13, 1, '1300000027', 0.6923076923076923, 'contact', NULL, 'best', 0.103389, 175918.45, '\x00000000001087400000000000000000000000000000f03f00000000000040400000000000002440e17a14ae73c10241000000000000f03f000000000000f03f000000000000f03f9a999999737905410000000000000040');
INSERT INTO public.journal_assignments VALUES (14, 1, '1300000038', 0.6923076923076923, 'contact', NULL, 'best', 0.108378, 156023.35, '\x00000000002881400000000000000000000000000000f03f000000000080424000000000000000000000000000000000000000000000f03f000000000000f03f0000000000000000cdccccccba0b0341000000000000f03f');
INSERT INTO public.journal_assignments VALUES (15, 1, '1300000002', 0.6923076923076923, 'control', NULL, 'best', 0.118485, 138444.68, '\x0000000000708340000000000000004000000000000000000000000000003e400000000000000840ec51b81eb5ac04410000000000000040000000000000f03f00000000000000000ad7a37065e600410000000000001440');
INSERT INTO public.journal_assignments VALUES (16, 1, '1300000024', 0.6923076923076923, 'contact', NULL, 'best', 0.081187, 168920.41, '\x0000000000b889400000000000000000000000000000f03f00000000000042400000000000000840cdcccccc1c26f940000000000000f03f000000000000f03f00000000000000007b14ae47c39e04410000000000001040');
INSERT INTO public.journal_assignments VALUES (17, 1, '1300000014', 0.6923076923076923, 'control', NULL, 'best', 0.066886, 164154.5, '\x0000000000b086400000000000000000000000000000f03f000000000080444000000000000010400000000000000000000000000000f03f000000000000f03f000000000000f03f00000000d40904410000000000000000');
INSERT INTO public.journal_assignments VALUES (18, 1, '1300000001', 0.6923076923076923, 'control', NULL, 'best', 0.134283, 76401.07, '\x00000000001085400000000000000000000000000000f03f00000000000047400000000000002040c3f5285cd5b401410000000000000040000000000000f03f000000000000f03fec51b81e11a7f2400000000000000840');
INSERT INTO public.journal_assignments VALUES (19, 1, '1300000017', 0.6923076923076923, 'contact', NULL, 'best', 0.065197, 148386.22, '\x00000000004885400000000000000000000000000000f03f00000000000038400000000000001440f6285c8f9a8b0141000000000000f03f000000000000f03f000000000000f03f295c8fc2111d02410000000000000040');
INSERT INTO public.journal_assignments VALUES (20, 1, '1300000010', 0.6923076923076923, 'contact', NULL, 'best', 0.096698, 95023.06, '\x0000000000a07d400000000000000040000000000000f03f000000000080454000000000000022400000000000000000000000000000f03f000000000000f03f000000000000f03f5c8fc2f5f032f7400000000000001040');
INSERT INTO public.journal_assignments VALUES (21, 1, '1300000016', 0.6923076923076923, 'contact', NULL, 'best', 0.045267, 187990.78, '\x00000000003884400000000000000000000000000000f03f0000000000004140000000000000f03f0000000000000000000000000000004000000000000000000000000000000000d7a3703db6f206410000000000000840');
INSERT INTO public.journal_assignments VALUES (22, 1, '1300000013', 0.6923076923076923, 'contact', NULL, 'best', 0.080389, 100811.72, '\x0000000000908a40000000000000004000000000000000000000000000004640000000000000244014ae47e1fe56f54000000000000000400000000000000000000000000000f03f52b81e85bb9cf8400000000000001440');
INSERT INTO public.journal_assignments VALUES (23, 1, '1300000025', 0.6923076923076923, 'contact', NULL, 'best', 0.049564, 150846.12, '\x00000000005088400000000000000000000000000000f03f0000000000004340000000000000244052b81e85abedef400000000000000040000000000000000000000000000000005c8fc2f5f06902410000000000000000');
INSERT INTO public.journal_assignments VALUES (24, 1, '1300000008', 0.6923076923076923, 'contact', NULL, 'best', 0.072944, 99327.07, '\x0000000000e8834000000000000000000000000000000000000000000080414000000000000000000000000030e3fb40000000000000f03f000000000000f03f000000000000f03fec51b81ef13ff840000000000000f03f');
INSERT INTO public.journal_assignments VALUES (25, 1, '1300000015', 0.6923076923076923, 'control', NULL, 'best', 0.036781, 193040.94, '\x0000000000688240000000000000000000000000000000000000000000003d400000000000002040000000000000000000000000000000400000000000000000000000000000f03f52b81e8587900741000000000000f03f');
INSERT INTO public.journal_assignments VALUES (26, 1, '1300000020', 0.6923076923076923, 'contact', NULL, 'best', 0.066559, 102140.89, '\x0000000000708540000000000000f03f000000000000f03f0000000000003c40000000000000f03f00000000984efb40000000000000f03f000000000000f03f000000000000f03fd7a3703dceeff8400000000000000840');
INSERT INTO public.journal_assignments VALUES (27, 1, '1300000026', 0.5, 'contact', NULL, 'explore', 0.068791, 98522.24, '\x0000000000a0844000000000000000400000000000000000000000000080434000000000000000003d0ad7a338caff40000000000000f03f000000000000f03f000000000000f03f713d0ad7a30df8400000000000001440');
INSERT INTO public.journal_assignments VALUES (28, 1, '1300000028', 0.5, 'control', NULL, 'explore', 0.084908, 59015.46, '\x0000000000e083400000000000000000000000000000f03f000000000000454000000000000018403d0ad7a31cbcfe40000000000000f03f000000000000f03f000000000000f03f85eb51b8eed0ec400000000000000840');
INSERT INTO public.journal_assignments VALUES (29, 1, '1300000023', 0.5, 'contact', NULL, 'explore', 0.227992, 20455.53, '\x000000000090834000000000000000000000000000000000000000000000454000000000000000400000000000000000000000000000f03f000000000000f03f000000000000f03fb81e85ebe1f9d3400000000000001040');
INSERT INTO public.journal_assignments VALUES (30, 1, '1300000039', 0.5, 'control', NULL, 'explore', 0.067258, 46436.87, '\x0000000000e88640000000000000f03f000000000000f03f0000000000003a400000000000001440d7a3703d8a8de340000000000000f03f000000000000f03f000000000000f03f713d0ad79bace6400000000000001040');
INSERT INTO public.journal_assignments VALUES (31, 1, '1300000036', 0.5, 'contact', NULL, 'explore', 0.038197, 55308.91, '\x00000000007088400000000000000040000000000000f03f00000000000034400000000000002440b81e85ebd58c0141000000000000f03f000000000000f03f000000000000f03fec51b81e9d01eb400000000000001440');
INSERT INTO public.journal_assignments VALUES (32, 1, '1300000004', 0.5, 'contact', NULL, 'explore', 0.394316, 4957.78, '\x0000000000608840000000000000004000000000000000000000000000c05040000000000000f87f5c8fc2f5941bf940000000000000004000000000000000000000000000000000e17a14aec75db3400000000000000840');
INSERT INTO public.journal_assignments VALUES (33, 1, '1300000034', 0.5, 'control', NULL, 'explore', 0.074003, 16886.71, '\x0000000000d084400000000000000040000000000000f03f0000000000804340000000000000f03f00000000000000000000000000000040000000000000f03f00000000000000000ad7a370ad7dd0400000000000000840');
INSERT INTO public.journal_assignments VALUES (34, 1, '1300000000', 0.5, 'control', NULL, 'explore', 0.191142, 5485.53, '\x0000000000108640000000000000000000000000000000000000000000405040000000000000f87f3d0ad7a3e646004100000000000000400000000000000000000000000000f03fe17a14ae876db5400000000000000000');
INSERT INTO public.journal_assignments VALUES (35, 1, '1300000030', 0.5, 'contact', NULL, 'explore', 0.024701, 29271.07, '\x00000000008082400000000000000000000000000000f03f0000000000003f400000000000002040295c8fc2c5abff4000000000000000400000000000000000000000000000f03fae47e17ac495dc400000000000000840');
INSERT INTO public.journal_assignments VALUES (36, 1, '1300000037', 0.5, 'control', NULL, 'explore', 0.041516, 13456.69, '\x0000000000c883400000000000000000000000000000f03f00000000008041400000000000001c401f85eb51e831ef400000000000000040000000000000f03f000000000000f03f1f85eb515848ca400000000000001040');
INSERT INTO public.journal_assignments VALUES (37, 1, '1300000012', 0.5, 'contact', NULL, 'explore', 0.070648, 5297.88, '\x0000000000e085400000000000000040000000000000000000000000000040400000000000001c400000000000000000000000000000f03f000000000000f03f000000000000f03f7b14ae47e1b1b4400000000000001440');
INSERT INTO public.journal_assignments VALUES (38, 1, '1300000031', 0.5, 'control', NULL, 'explore', 0.036227, 4193.07, '\x0000000000907d400000000000000040000000000000f03f00000000000043400000000000001c4000000000000000000000000000000040000000000000f03f000000000000f03fb81e85eb1161b0400000000000000840');
INSERT INTO public.journal_campaigns VALUES (1, 'spring', '2025-01-01', '2026-01-01', 1, 'plan-d3a7733e6b7a', 1, 100410.62657894735);
INSERT INTO public.journal_identity VALUES ('78eee703952515ce', '\x935f6d9dd4310367ed27ee94efa98657', '{"outcomes_known_before":"2026-01-01","versions":[{"model_version":"first","horizon":"1 year","auc_at_training":0.8218267240006372,"months":[],"left_out":{},"decayed":null,"verdict":"cannot be judged: none of its scores has a whole horizon of outcomes"}]}', NULL);
INSERT INTO public.journal_log VALUES (1, '2027-01-04 16:45:43.01258', 'analyst', 'made the journal', NULL);
INSERT INTO public.journal_log VALUES (2, '2027-01-04 16:45:44.33284', 'analyst', 'started the campaign spring', NULL);
INSERT INTO public.journal_log VALUES (3, '2027-01-04 16:45:45.354423', 'analyst', 'recorded 1 new opt-out', '77');
INSERT INTO public.journal_log VALUES (4, '2027-01-04 16:45:46.557726', 'analyst', 'recorded 7 leavers from synthetic_outcomes.csv, complete up to 2025-12-31', NULL);
INSERT INTO public.journal_log VALUES (5, '2027-01-04 16:45:46.571871', 'analyst', 'computed the accuracy in use', NULL);
INSERT INTO public.journal_opt_outs VALUES ('77', '2027-01-04');
INSERT INTO public.journal_outcome_spans VALUES ('1900-01-01', '2026-01-01', false);
INSERT INTO public.journal_outcomes VALUES ('1300000002', '2025-12-31', 'left by', NULL);
INSERT INTO public.journal_outcomes VALUES ('1300000003', '2025-12-31', 'left by', NULL);
INSERT INTO public.journal_outcomes VALUES ('1300000009', '2025-12-31', 'left by', NULL);
INSERT INTO public.journal_outcomes VALUES ('1300000011', '2025-12-31', 'left by', NULL);
INSERT INTO public.journal_outcomes VALUES ('1300000019', '2025-12-31', 'left by', NULL);
INSERT INTO public.journal_outcomes VALUES ('1300000021', '2025-12-31', 'left by', NULL);
INSERT INTO public.journal_outcomes VALUES ('1300000038', '2025-12-31', 'left by', NULL);
INSERT INTO public.journal_revision VALUES ('2');
INSERT INTO public.journal_versions VALUES (1, 'first', '3a0c9fabdbc1ef87f80f9f025fb9b31be48be208fb4763d3bd680efa2ba2ccec', '{"format_version":4,"recipe":"distilled","threshold":0.5,"horizon":"1 year","target":{"name":"Exited","left":["1"],"stayed":["0"]},"record_schema":{"fields":[{"name":"CreditScore","aliases":["Credit_Score__c"],"may_be_blank":false,"blank_markers":[],"blank_is_ordinary":false,"sentence":null,"kind":"number","low":340.0,"high":850.0,"minimum":null,"maximum":null,"grows_to":null},{"name":"Geography","aliases":[],"may_be_blank":false,"blank_markers":[],"blank_is_ordinary":false,"sentence":null,"kind":"category","values":["France","Germany","Spain"],"pooled":false},{"name":"Gender","aliases":[],"may_be_blank":false,"blank_markers":[],"blank_is_ordinary":false,"sentence":null,"kind":"category","values":["Female","Male"],"pooled":false},{"name":"Age","aliases":[],"may_be_blank":false,"blank_markers":[],"blank_is_ordinary":false,"sentence":null,"kind":"number","low":18.0,"high":85.0,"minimum":0.0,"maximum":120.0,"grows_to":null},{"name":"Tenure","aliases":[],"may_be_blank":true,"blank_markers":[],"blank_is_ordinary":false,"sentence":null,"kind":"number","low":0.0,"high":10.0,"minimum":null,"maximum":null,"grows_to":null},{"name":"Balance","aliases":[],"may_be_blank":false,"blank_markers":[],"blank_is_ordinary":false,"sentence":null,"kind":"number","low":0.0,"high":220000.0,"minimum":null,"maximum":null,"grows_to":null},{"name":"NumOfProducts","aliases":[],"may_be_blank":false,"blank_markers":[],"blank_is_ordinary":false,"sentence":null,"kind":"number","low":1.0,"high":5.0,"minimum":null,"maximum":null,"grows_to":null},{"name":"HasCrCard","aliases":[],"may_be_blank":false,"blank_markers":[],"blank_is_ordinary":false,"sentence":null,"kind":"flag","values":[0,1]},{"name":"IsActiveMember","aliases":[],"may_be_blank":false,"blank_markers":[],"blank_is_ordinary":false,"sentence":null,"kind":"flag","values":[0,1]},{"name":"EstimatedSalary","aliases":[],"may_be_blank":false,"blank_markers":[],"blank_is_ordinary":false,"sentence":null,"kind":"number","low":0.0,"high":200000.0,"minimum":null,"maximum":null,"grows_to":null},{"name":"Branch","aliases":[],"may_be_blank":false,"blank_markers":[],"blank_is_ordinary":false,"sentence":null,"kind":"category","values":["B0","B1","B2","B3","B4"],"pooled":true}],"id_column":"CustomerId","id_aliases":[]},"left_out":{"RowNumber":"it numbers the rows","Surname":"it holds names or contact details","Religion":"it holds religion, which is protected"},"protected":[{"field":{"name":"Religion","aliases":[],"may_be_blank":false,"blank_markers":[],"blank_is_ordinary":false,"sentence":null,"kind":"number","low":0.0,"high":2.0,"minimum":null,"maximum":null,"grows_to":null},"kind":"religion","feature":null,"revealed_auc":0.4984595070422535,"revealed_group":"1","auc_lost":{"value":-0.00023889154323936728,"low":-0.009310000134085603,"high":0.00883221704760687}}],"remarks":[],"inputs":[{"field":3,"kind":"value","level":null,"if_blank":38.0,"center":38.0,"scale":11.0},{"field":5,"kind":"value","level":null,"if_blank":95000.0,"center":95000.0,"scale":130000.0},{"field":0,"kind":"value","level":null,"if_blank":650.0,"center":650.0,"scale":130.0},{"field":9,"kind":"value","level":null,"if_blank":100000.0,"center":100000.0,"scale":100000.0},{"field":6,"kind":"value","level":null,"if_blank":1.0,"center":1.0,"scale":1.0},{"field":4,"kind":"value","level":null,"if_blank":5.0,"center":5.0,"scale":4.0},{"field":7,"kind":"value","level":null,"if_blank":1.0,"center":0.0,"scale":1.0},{"field":8,"kind":"value","level":null,"if_blank":1.0,"center":0.0,"scale":1.0},{"field":4,"kind":"blank","level":null,"if_blank":1.0,"center":0.0,"scale":1.0},{"field":2,"kind":"level","level":1,"if_blank":0.0,"center":0.0,"scale":1.0},{"field":1,"kind":"level","level":0,"if_blank":0.0,"center":0.0,"scale":1.0},{"field":1,"kind":"level","level":1,"if_blank":0.0,"center":0.0,"scale":1.0},{"field":1,"kind":"level","level":2,"if_blank":0.0,"center":0.0,"scale":1.0},{"field":10,"kind":"level","level":0,"if_blank":0.0,"center":0.0,"scale":1.0},{"field":10,"kind":"level","level":1,"if_blank":0.0,"center":0.0,"scale":1.0},{"field":10,"kind":"level","level":2,"if_blank":0.0,"center":0.0,"scale":1.0},{"field":10,"kind":"level","level":3,"if_blank":0.0,"center":0.0,"scale":1.0},{"field":10,"kind":"level","level":4,"if_blank":0.0,"center":0.0,"scale":1.0}],"layers":[{"name":"ramps","kind":"Dense","activation":"linear","width":89,"parameters":1691,"trained":false},{"name":"ramp_ends","kind":"ReLU","activation":"clip to 0 and 1","width":89,"parameters":0,"trained":false},{"name":"hidden_1","kind":"Dense","activation":"relu","width":32,"parameters":2880,"trained":true},{"name":"hidden_2","kind":"Dense","activation":"relu","width":32,"parameters":1056,"trained":true},{"name":"probability","kind":"Dense","activation":"sigmoid","width":1,"parameters":33,"trained":true}],"epochs":[{"loss":0.32218986043479,"accuracy":0.87375,"validation_loss":0.37589903926959756,"validation_accuracy":0.8375},{"loss":0.31398021370097545,"accuracy":0.8775,"validation_loss":0.3771519503301725,"validation_accuracy":0.835},{"loss":0.30909873876824145,"accuracy":0.879375,"validation_loss":0.3741728958905488,"validation_accuracy":0.8425},{"loss":0.3075712203557908,"accuracy":0.879375,"validation_loss":0.3753338467180221,"validation_accuracy":0.8375},{"loss":0.3065012716661718,"accuracy":0.879375,"validation_loss":0.3741989261995631,"validation_accuracy":0.8375},{"loss":0.30558876092764514,"accuracy":0.88,"validation_loss":0.37339369563682345,"validation_accuracy":0.8375},{"loss":0.3040367665978911,"accuracy":0.8825,"validation_loss":0.37412377536571484,"validation_accuracy":0.8375},{"loss":0.3031564732062244,"accuracy":0.883125,"validation_loss":0.37411759731183486,"validation_accuracy":0.8375},{"loss":0.30205023401978365,"accuracy":0.883125,"validation_loss":0.3735789530176825,"validation_accuracy":0.8375},{"loss":0.3010335379256106,"accuracy":0.885,"validation_loss":0.37377355572848836,"validation_accuracy":0.8375},{"loss":0.3005480933385893,"accuracy":0.885,"validation_loss":0.37351106199995,"validation_accuracy":0.8375},{"loss":0.3003832836583179,"accuracy":0.885625,"validation_loss":0.37353122708151987,"validation_accuracy":0.8375}],"logistic":{"weights":[0.6676648975754509,0.4024601410440823,0.07812863377068276,-0.09884229954493347,0.2830394911233993,-0.02305222373538823,-0.002816514372499123,-0.8670985394471639,0.10192619110213526,-0.3875197605107204,-0.2079668919281387,0.5644294750393705,-0.3564625831112317,-0.1750542591280986,-0.11633035647314442,0.08036967214194518,-0.15091788882828897,-0.0670535152158837],"intercept":-0.9996088726427169},"metrics":{"threshold":0.5,"true_positives":24,"false_positives":11,"false_negatives":54,"true_negatives":311,"accuracy":0.8375,"precision":0.6857142857142857,"recall":0.3076923076923077,"f1":0.4247787610619469,"rows":400,"customers":null,"leavers":78,"auc":0.8218267240006372,"auc_interval":[0.7693601557737587,0.8742932922275156],"average_precision":0.5948271995717916,"log_loss":0.37353120061608136,"brier":0.11587567590591251,"calibration_error":0.02554016250000002,"leavers_in_riskiest_tenth":0.34615384615384615},"baselines":{"logistic regression":{"threshold":0.5,"true_positives":13,"false_positives":8,"false_negatives":65,"true_negatives":314,"accuracy":0.8175,"precision":0.6190476190476191,"recall":0.16666666666666666,"f1":0.26262626262626265,"rows":400,"customers":null,"leavers":78,"auc":0.7813744226787706,"auc_interval":[0.7223203486656893,0.8404284966918518],"average_precision":0.5101826368175244,"log_loss":0.41201531659802443,"brier":0.1287936187192375,"calibration_error":0.045570892500000015,"leavers_in_riskiest_tenth":0.32051282051282054},"everyone stays":{"threshold":0.5,"true_positives":0,"false_positives":0,"false_negatives":78,"true_negatives":322,"accuracy":0.805,"precision":0.0,"recall":0.0,"f1":0.0,"rows":400,"customers":null,"leavers":78,"auc":0.5,"auc_interval":[0.49999999999999994,0.5000000000000001],"average_precision":0.195,"log_loss":0.4934121117572499,"brier":0.15698124999999996,"calibration_error":0.0025000000000004186,"leavers_in_riskiest_tenth":0.1}},"cut_offs":[],"backtest":null,"period":null,"history":null,"histograms":[{"edges":[530.0,570.0,600.0,620.0,650.0,680.0,700.0,730.0,770.0],"counts":[156,153,163,134,184,188,138,161,158,165,0],"whole":true,"periods":[]},{"edges":[1.0,2.0],"counts":[815,370,415,0],"whole":true,"periods":[]},{"edges":[1.0],"counts":[744,856,0],"whole":true,"periods":[]},{"edges":[28.0,32.0,34.0,36.0,38.0,40.0,43.0,46.0,53.0],"counts":[128,191,150,156,145,143,203,158,149,177,0],"whole":true,"periods":[]},{"edges":[1.0,2.0,3.0,4.0,5.0,6.0,7.0,8.0,9.0,10.0],"counts":[70,145,140,139,153,163,134,140,137,143,64,172],"whole":true,"periods":[]},{"edges":[29000.0,70000.0,95000.0,108000.0,121000.0,135000.0,150000.0],"counts":[594,46,163,155,164,153,171,154,0],"whole":false,"periods":[]},{"edges":[2.0,3.0,4.0],"counts":[836,715,45,4,0],"whole":true,"periods":[]},{"edges":[1.0],"counts":[460,1140,0],"whole":true,"periods":[]},{"edges":[1.0],"counts":[775,825,0],"whole":true,"periods":[]},{"edges":[18000.0,38000.0,58000.0,81000.0,100000.0,120000.0,138000.0,158000.0,179000.0],"counts":[156,164,163,156,166,158,158,161,163,155,0],"whole":false,"periods":[]},{"edges":[1.0,2.0,3.0,4.0,5.0],"counts":[315,273,290,282,279,161,0],"whole":true,"periods":[]}],"score_histogram":{"edges":[0.04,0.05,0.08,0.1,0.14,0.17,0.21,0.32,0.48],"counts":[45,24,56,34,44,37,38,43,40,39,0],"whole":false,"periods":[]},"distillation":{"teacher_auc":0.8192387322822103,"student_auc":0.8218267240006372,"attempts":1},"row_sketch":{"buckets":401,"bits":"AxukgoEEXNOFZAHE1XUoFDaHAi3+MHpBVOD4XDhGnAEaC2CnilnAscNFdDBeApFOcFiA","agreement":0.6819},"id_sketch":{"buckets":401,"bits":"Qyk+jIIASJ4gAEjcneCgJUlkrkMMuuUgAxQANA4ceBIYGEpLLRizplQ2JzZZychjLlgA","agreement":0.6894},"example":{"CreditScore":650,"Geography":"France","Gender":"Male","Age":38,"Tenure":5,"Balance":95000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":100000,"Branch":"B0"},"probes":[{"record":{"CreditScore":340,"Geography":"Spain","Gender":"Male","Age":18,"Balance":0,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":0,"Branch":"(rare)"},"score":0.016594},{"record":{"CreditScore":850,"Geography":"Germany","Gender":"Female","Age":85,"Tenure":0,"Balance":220000,"NumOfProducts":5,"HasCrCard":0,"IsActiveMember":0,"EstimatedSalary":200000,"Branch":"B4"},"score":0.299695},{"record":{"CreditScore":-170,"Geography":"France","Gender":"Male","Age":0,"Tenure":10,"Balance":-220000,"NumOfProducts":-3,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":-200000,"Branch":"B3"},"score":0.016201},{"record":{"CreditScore":1360,"Geography":"France","Gender":"Female","Age":120,"Tenure":-10,"Balance":440000,"NumOfProducts":9,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":400000,"Branch":"B2"},"score":0.148807},{"record":{"CreditScore":680,"Geography":"France","Gender":"Male","Age":42,"Tenure":20,"Balance":102000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":185000,"Branch":"B1"},"score":0.134033},{"record":{"CreditScore":500,"Geography":"France","Gender":"Male","Age":35,"Tenure":5,"Balance":107000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":167000,"Branch":"B0"},"score":0.146181},{"record":{"CreditScore":550,"Geography":"France","Gender":"Female","Age":33,"Tenure":2,"Balance":140000,"NumOfProducts":2,"HasCrCard":0,"IsActiveMember":0,"EstimatedSalary":9000,"Branch":"B4"},"score":0.0742},{"record":{"CreditScore":540,"Geography":"Germany","Gender":"Female","Age":39,"Tenure":1,"Balance":117000,"NumOfProducts":1,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":181000,"Branch":"B0"},"score":0.128747},{"record":{"CreditScore":640,"Geography":"France","Gender":"Male","Age":36,"Tenure":6,"Balance":174000,"NumOfProducts":2,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":158000,"Branch":"B0"},"score":0.060886},{"record":{"CreditScore":690,"Geography":"France","Gender":"Female","Age":29,"Tenure":8,"Balance":94000,"NumOfProducts":2,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":73000,"Branch":"B4"},"score":0.037404},{"record":{"CreditScore":680,"Geography":"France","Gender":"Male","Age":42,"Tenure":0,"Balance":102000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":185000,"Branch":"B4"},"score":0.072898},{"record":{"CreditScore":500,"Geography":"France","Gender":"Male","Age":35,"Tenure":5,"Balance":107000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":167000,"Branch":"B4"},"score":0.119542},{"record":{"CreditScore":730,"Geography":"Germany","Gender":"Female","Age":48,"Balance":156000,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":21000,"Branch":"B0"},"score":0.636583},{"record":{"CreditScore":670,"Geography":"France","Gender":"Female","Age":27,"Tenure":2,"Balance":149000,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":25000,"Branch":"B1"},"score":0.082928}],"background":[{"CreditScore":550,"Geography":"France","Gender":"Female","Age":33,"Tenure":2,"Balance":140000,"NumOfProducts":2,"HasCrCard":0,"IsActiveMember":0,"EstimatedSalary":9000,"Branch":"B4"},{"CreditScore":540,"Geography":"Germany","Gender":"Female","Age":39,"Tenure":1,"Balance":117000,"NumOfProducts":1,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":181000,"Branch":"B0"},{"CreditScore":640,"Geography":"France","Gender":"Male","Age":36,"Tenure":6,"Balance":174000,"NumOfProducts":2,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":158000,"Branch":"B0"},{"CreditScore":690,"Geography":"France","Gender":"Female","Age":29,"Tenure":8,"Balance":94000,"NumOfProducts":2,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":73000,"Branch":"B4"},{"CreditScore":680,"Geography":"France","Gender":"Male","Age":42,"Tenure":0,"Balance":102000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":185000,"Branch":"B4"},{"CreditScore":500,"Geography":"France","Gender":"Male","Age":35,"Tenure":5,"Balance":107000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":167000,"Branch":"B4"},{"CreditScore":730,"Geography":"Germany","Gender":"Female","Age":48,"Balance":156000,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":21000,"Branch":"B0"},{"CreditScore":670,"Geography":"France","Gender":"Female","Age":27,"Tenure":2,"Balance":149000,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":25000,"Branch":"B1"},{"CreditScore":700,"Geography":"Germany","Gender":"Female","Age":55,"Tenure":3,"Balance":123000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":198000,"Branch":"B3"},{"CreditScore":710,"Geography":"France","Gender":"Male","Age":45,"Tenure":7,"Balance":98000,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":16000,"Branch":"B1"},{"CreditScore":620,"Geography":"France","Gender":"Female","Age":31,"Tenure":9,"Balance":131000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":59000,"Branch":"B2"},{"CreditScore":580,"Geography":"Spain","Gender":"Male","Age":25,"Balance":134000,"NumOfProducts":2,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":77000,"Branch":"B0"},{"CreditScore":760,"Geography":"France","Gender":"Male","Age":42,"Tenure":7,"Balance":141000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":95000,"Branch":"B4"},{"CreditScore":600,"Geography":"Spain","Gender":"Female","Age":39,"Tenure":4,"Balance":108000,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":56000,"Branch":"B0"},{"CreditScore":610,"Geography":"Germany","Gender":"Male","Age":34,"Tenure":4,"Balance":0,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":88000,"Branch":"B3"},{"CreditScore":720,"Geography":"France","Gender":"Female","Age":44,"Tenure":9,"Balance":0,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":63000,"Branch":"(rare)"},{"CreditScore":650,"Geography":"Germany","Gender":"Female","Age":31,"Tenure":4,"Balance":0,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":28000,"Branch":"B0"},{"CreditScore":770,"Geography":"France","Gender":"Male","Age":53,"Tenure":2,"Balance":0,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":120000,"Branch":"(rare)"},{"CreditScore":410,"Geography":"Germany","Gender":"Female","Age":40,"Tenure":6,"Balance":91000,"NumOfProducts":1,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":2000,"Branch":"B0"},{"CreditScore":660,"Geography":"France","Gender":"Female","Age":34,"Tenure":4,"Balance":0,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":135000,"Branch":"B4"},{"CreditScore":600,"Geography":"Spain","Gender":"Male","Age":33,"Tenure":3,"Balance":137000,"NumOfProducts":3,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":98000,"Branch":"B0"},{"CreditScore":820,"Geography":"Spain","Gender":"Female","Age":62,"Balance":115000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":67000,"Branch":"(rare)"},{"CreditScore":690,"Geography":"France","Gender":"Female","Age":26,"Tenure":8,"Balance":85000,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":132000,"Branch":"B3"},{"CreditScore":740,"Geography":"Spain","Gender":"Female","Age":23,"Tenure":5,"Balance":153000,"NumOfProducts":1,"HasCrCard":0,"IsActiveMember":0,"EstimatedSalary":178000,"Branch":"B0"},{"CreditScore":600,"Geography":"Spain","Gender":"Female","Age":37,"Tenure":8,"Balance":0,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":35000,"Branch":"B3"},{"CreditScore":560,"Geography":"Germany","Gender":"Male","Age":35,"Tenure":8,"Balance":0,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":81000,"Branch":"B2"},{"CreditScore":630,"Geography":"Germany","Gender":"Male","Age":33,"Tenure":1,"Balance":165000,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":113000,"Branch":"B3"},{"CreditScore":700,"Geography":"Spain","Gender":"Male","Age":43,"Tenure":1,"Balance":129000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":116000,"Branch":"B1"},{"CreditScore":720,"Geography":"France","Gender":"Female","Age":34,"Tenure":7,"Balance":0,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":144000,"Branch":"B0"},{"CreditScore":850,"Geography":"Germany","Gender":"Male","Age":39,"Tenure":5,"Balance":0,"NumOfProducts":1,"HasCrCard":0,"IsActiveMember":0,"EstimatedSalary":137000,"Branch":"B2"},{"CreditScore":650,"Geography":"France","Gender":"Male","Age":37,"Tenure":5,"Balance":87000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":174000,"Branch":"B2"},{"CreditScore":760,"Geography":"France","Gender":"Male","Age":42,"Tenure":6,"Balance":0,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":140000,"Branch":"B3"},{"CreditScore":620,"Geography":"Germany","Gender":"Male","Age":18,"Tenure":1,"Balance":0,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":152000,"Branch":"B1"},{"CreditScore":590,"Geography":"France","Gender":"Male","Age":28,"Tenure":0,"Balance":0,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":18000,"Branch":"B2"},{"CreditScore":460,"Geography":"France","Gender":"Female","Age":35,"Tenure":10,"Balance":52000,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":43000,"Branch":"B2"},{"CreditScore":570,"Geography":"Germany","Gender":"Female","Age":36,"Tenure":8,"Balance":0,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":156000,"Branch":"B3"},{"CreditScore":640,"Geography":"Spain","Gender":"Female","Age":46,"Balance":0,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":93000,"Branch":"B4"},{"CreditScore":580,"Geography":"Germany","Gender":"Female","Age":44,"Tenure":8,"Balance":110000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":40000,"Branch":"B4"},{"CreditScore":530,"Geography":"Germany","Gender":"Female","Age":66,"Tenure":7,"Balance":105000,"NumOfProducts":2,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":194000,"Branch":"(rare)"},{"CreditScore":680,"Geography":"France","Gender":"Female","Age":38,"Tenure":9,"Balance":0,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":171000,"Branch":"B1"},{"CreditScore":780,"Geography":"Spain","Gender":"Male","Age":36,"Tenure":7,"Balance":136000,"NumOfProducts":1,"HasCrCard":0,"IsActiveMember":0,"EstimatedSalary":4000,"Branch":"B2"},{"CreditScore":630,"Geography":"France","Gender":"Male","Age":50,"Tenure":6,"Balance":100000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":90000,"Branch":"B2"},{"CreditScore":670,"Geography":"France","Gender":"Male","Age":30,"Tenure":4,"Balance":0,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":101000,"Branch":"B4"},{"CreditScore":590,"Geography":"France","Gender":"Male","Age":40,"Tenure":3,"Balance":81000,"NumOfProducts":3,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":110000,"Branch":"B1"},{"CreditScore":680,"Geography":"France","Gender":"Male","Age":57,"Tenure":6,"Balance":96000,"NumOfProducts":1,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":32000,"Branch":"B2"},{"CreditScore":710,"Geography":"France","Gender":"Male","Age":47,"Balance":192000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":12000,"Branch":"B3"},{"CreditScore":560,"Geography":"Spain","Gender":"Male","Age":41,"Tenure":10,"Balance":118000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":148000,"Branch":"B3"},{"CreditScore":800,"Geography":"Spain","Gender":"Female","Age":32,"Tenure":0,"Balance":76000,"NumOfProducts":1,"HasCrCard":0,"IsActiveMember":0,"EstimatedSalary":129000,"Branch":"B1"},{"CreditScore":580,"Geography":"France","Gender":"Male","Age":31,"Tenure":9,"Balance":0,"NumOfProducts":1,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":190000,"Branch":"B3"},{"CreditScore":660,"Geography":"France","Gender":"Female","Age":29,"Tenure":4,"Balance":113000,"NumOfProducts":1,"HasCrCard":0,"IsActiveMember":0,"EstimatedSalary":108000,"Branch":"B1"},{"CreditScore":740,"Geography":"France","Gender":"Male","Age":43,"Tenure":1,"Balance":160000,"NumOfProducts":1,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":71000,"Branch":"B1"},{"CreditScore":790,"Geography":"Germany","Gender":"Female","Age":41,"Balance":0,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":105000,"Branch":"(rare)"},{"CreditScore":610,"Geography":"Spain","Gender":"Male","Age":70,"Tenure":5,"Balance":127000,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":123000,"Branch":"B1"},{"CreditScore":510,"Geography":"France","Gender":"Male","Age":28,"Tenure":3,"Balance":144000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":49000,"Branch":"B0"},{"CreditScore":640,"Geography":"Spain","Gender":"Female","Age":45,"Balance":0,"NumOfProducts":1,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":176000,"Branch":"B3"},{"CreditScore":700,"Geography":"Spain","Gender":"Male","Age":32,"Tenure":5,"Balance":0,"NumOfProducts":2,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":150000,"Branch":"B4"},{"CreditScore":720,"Geography":"France","Gender":"Male","Age":49,"Tenure":9,"Balance":146000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":84000,"Branch":"(rare)"},{"CreditScore":620,"Geography":"France","Gender":"Female","Age":37,"Tenure":2,"Balance":0,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":1,"EstimatedSalary":6000,"Branch":"B4"},{"CreditScore":750,"Geography":"France","Gender":"Male","Age":41,"Tenure":9,"Balance":125000,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":46000,"Branch":"B2"},{"CreditScore":520,"Geography":"Spain","Gender":"Male","Age":59,"Tenure":2,"Balance":0,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":188000,"Branch":"B4"},{"CreditScore":480,"Geography":"France","Gender":"Male","Age":52,"Tenure":3,"Balance":121000,"NumOfProducts":1,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":52000,"Branch":"B0"},{"CreditScore":540,"Geography":"Spain","Gender":"Female","Age":38,"Tenure":3,"Balance":0,"NumOfProducts":2,"HasCrCard":0,"IsActiveMember":1,"EstimatedSalary":126000,"Branch":"B2"},{"CreditScore":840,"Geography":"France","Gender":"Male","Age":32,"Tenure":1,"Balance":0,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":37000,"Branch":"B0"},{"CreditScore":660,"Geography":"Spain","Gender":"Female","Age":38,"Tenure":6,"Balance":68000,"NumOfProducts":2,"HasCrCard":1,"IsActiveMember":0,"EstimatedSalary":162000,"Branch":"B1"}],"provenance":{"trained_at":"2027-01-04T16:45:24Z","file":"synthetic_bank.csv","file_sha256":"6bb9631eb4b0bdd7a1d3d7fbd6babfe0996b96d24740e19e5699fc534d61d79c","rows_sha256":"d9997f248c6177e9ad9d85a3f19413f93b62859bbc9da265dc092a609e3b9eb2","training_rows":1600,"training_leavers":316,"description":null,"options":{"exclude":[],"category":[],"keep":[],"protected":[],"limits":{"Age":[0.0,120.0]},"aliases":{"Credit_Score__c":"CreditScore"},"horizon":"1 year","recipe":"distilled","seed":0,"threshold":0.5,"name":"first"},"libraries":{"tensorflow":"2.22.1","churn":"0.5.0","catboost":"1.2.10","joblib":"1.6.0","keras":"3.16.0","numpy":"2.4.6","onnx":"1.24.0","pandas":"3.1.2","scikit-learn":"1.9.1"}},"files":{"preprocessor.joblib":"fce6cf0d6bebf0ecb7e7cfa39376117128b8c8e69b40360527d0ed79233ea0b1","model.keras":"2e09cf5e5f04500b26e1e4bdebd7d33412eee487462b726536facd5a9a08e26a","model.onnx":"e6327627b14a9d2da6b4d5f0d9ac82a704b49f2cd4b0b50a453bb1bf930ac475","report.html":"5630a25391d7ff526f637ad3fb21ad3a3dfea961ddbb22193ae4bf20d36a843f"}}', NULL);
SELECT pg_catalog.setval('public.journal_assignments_id_seq', 1, false);
SELECT pg_catalog.setval('public.journal_campaigns_id_seq', 1, true);
SELECT pg_catalog.setval('public.journal_erasures_id_seq', 1, false);
SELECT pg_catalog.setval('public.journal_log_id_seq', 5, true);
SELECT pg_catalog.setval('public.journal_runs_id_seq', 1, false);
SELECT pg_catalog.setval('public.journal_versions_id_seq', 1, true);
ALTER TABLE ONLY public.journal_assignments
    ADD CONSTRAINT journal_assignments_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.journal_campaigns
    ADD CONSTRAINT journal_campaigns_name_key UNIQUE (name);
ALTER TABLE ONLY public.journal_campaigns
    ADD CONSTRAINT journal_campaigns_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.journal_erasures
    ADD CONSTRAINT journal_erasures_keyed_hash_key UNIQUE (keyed_hash);
ALTER TABLE ONLY public.journal_erasures
    ADD CONSTRAINT journal_erasures_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.journal_identity
    ADD CONSTRAINT journal_identity_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.journal_log
    ADD CONSTRAINT journal_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.journal_opt_outs
    ADD CONSTRAINT journal_opt_outs_pkey PRIMARY KEY (customer_id);
ALTER TABLE ONLY public.journal_outcome_spans
    ADD CONSTRAINT journal_outcome_spans_pkey PRIMARY KEY (since, until, dated);
ALTER TABLE ONLY public.journal_outcomes
    ADD CONSTRAINT journal_outcomes_pkey PRIMARY KEY (customer_id, day);
ALTER TABLE ONLY public.journal_revision
    ADD CONSTRAINT journal_revision_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.journal_runs
    ADD CONSTRAINT journal_runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.journal_scores
    ADD CONSTRAINT journal_scores_pkey PRIMARY KEY (as_of, customer_id, scored_at, serial);
ALTER TABLE ONLY public.journal_unknown
    ADD CONSTRAINT journal_unknown_pkey PRIMARY KEY (customer_id);
ALTER TABLE ONLY public.journal_versions
    ADD CONSTRAINT journal_versions_pkey PRIMARY KEY (id);
CREATE INDEX ix_journal_assignments_customer_id ON public.journal_assignments USING btree (customer_id);
CREATE INDEX ix_journal_log_customer_id ON public.journal_log USING btree (customer_id);
